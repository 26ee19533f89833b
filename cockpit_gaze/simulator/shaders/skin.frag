uniform sampler2D reflectance;
in vec2 uv;
in vec3 surface;
out vec2 colour;  // radiance, coverage

void main() {
    float tone = surface.z > 0.0 ? surface.z : texture(reflectance, uv).r;
    colour = vec2(tone * (surface.x + surface.y), 1.0);
}
