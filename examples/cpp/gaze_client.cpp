// Sends a marker, then prints where the operator looks: gaze_client HOST:PORT [CREDENTIALS_FOLDER]

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <limits>
#include <stdexcept>
#include <string>

#include "gaze.grpc.pb.h"

namespace gaze = cockpit_gaze::v1;

constexpr std::int64_t kMaxAgeNs = 250'000'000;

std::int64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error(path + ": cannot be read");
  std::string text(std::istreambuf_iterator<char>(file), {});
  return text.erase(text.find_last_not_of(" \r\n") + 1);
}

void Check(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

std::shared_ptr<grpc::Channel> Connect(const std::string& address, const char* folder) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!folder) return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  grpc::SslCredentialsOptions tls;
  tls.pem_root_certs = ReadFile(std::string(folder) + "/certificate.pem") + "\n";
  arguments.SetSslTargetNameOverride("cockpit-gaze");
  auto token = grpc::AccessTokenCredentials(ReadFile(std::string(folder) + "/token"));
  auto both = grpc::CompositeChannelCredentials(grpc::SslCredentials(tls), token);
  return grpc::CreateCustomChannel(address, both, arguments);
}

// The server's clock less ours, from the quickest of ten round trips. Clocks drift: in a long run, measure it again.
std::int64_t ClockOffsetNs(gaze::GazeService::Stub& service) {
  std::int64_t offset_ns = 0, quickest_ns = std::numeric_limits<std::int64_t>::max();
  for (int probe = 0; probe < 10; ++probe) {
    grpc::ClientContext context;
    gaze::GetClockResponse clock;
    const auto sent_ns = NowNs();
    Check(service.GetClock(&context, {}, &clock));
    if (const auto taken_ns = NowNs() - sent_ns; taken_ns < quickest_ns) {
      quickest_ns = taken_ns;
      offset_ns = clock.time_ns() - (sent_ns + taken_ns / 2);
    }
  }
  return offset_ns;
}

void Mark(gaze::GazeService::Stub& service, const std::string& text, std::int64_t time_ns) {
  grpc::ClientContext context;
  gaze::AddMarkerRequest marker;
  gaze::AddMarkerResponse answer;
  marker.set_text(text);
  marker.set_time_ns(time_ns);
  Check(service.AddMarker(&context, marker, &answer));
}

void Watch(gaze::GazeService::Stub& service, std::int64_t offset_ns) {
  grpc::ClientContext context;
  auto stream = service.StreamGaze(&context, {});
  for (gaze::StreamGazeResponse sample; stream->Read(&sample);) {
    std::cout << sample.sequence() << ' ';
    if (sample.has_point()) {
      const auto& point = sample.point();
      std::cout << "screen " << point.screen() << " (" << point.x_px() << ", " << point.y_px() << ')';
    } else {
      std::cout << (sample.has_gaze() ? "off screen" : gaze::SampleStatus_Name(sample.status()));
    }
    for (const auto& area : sample.areas()) std::cout << " [" << area << ']';
    if (NowNs() + offset_ns - sample.time_ns() > kMaxAgeNs) std::cout << " stale";
    std::cout << std::endl;
  }
  Check(stream->Finish());
}

int main(int count, char** arguments) try {
  if (count < 2 || count > 3) throw std::runtime_error("usage: gaze_client HOST:PORT [CREDENTIALS_FOLDER]");
  auto service = gaze::GazeService::NewStub(Connect(arguments[1], count == 3 ? arguments[2] : nullptr));
  const auto offset_ns = ClockOffsetNs(*service);
  Mark(*service, "simulator connected", NowNs() + offset_ns);
  Watch(*service, offset_ns);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
