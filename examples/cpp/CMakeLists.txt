cmake_minimum_required(VERSION 3.16)
project(gaze_client CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED) # Debian's protobuf has no CMake package of its own
endif()
find_package(gRPC CONFIG REQUIRED)

get_filename_component(api "${CMAKE_CURRENT_SOURCE_DIR}/../../cockpit_gaze/api" ABSOLUTE)
add_custom_command(
  OUTPUT gaze.pb.cc gaze.pb.h gaze.grpc.pb.cc gaze.grpc.pb.h
  COMMAND protobuf::protoc "-I${api}" --cpp_out=. --grpc_out=.
          "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" gaze.proto
  DEPENDS "${api}/gaze.proto"
  VERBATIM)

add_executable(gaze_client gaze_client.cpp gaze.pb.cc gaze.grpc.pb.cc)
target_include_directories(gaze_client PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(gaze_client PRIVATE gRPC::grpc++ protobuf::libprotobuf)
