in vec3 position;
in float width;
in float tone;
out vec4 end;  // position, width
out float radiance;

void main() {
    end = vec4(apparent(position), width);
    radiance = tone * diffuse(position, normalize(camera.position - position));
}
