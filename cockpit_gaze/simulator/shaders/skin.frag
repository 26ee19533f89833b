uniform sampler2D reflectance;
uniform sampler2D photo;
in vec2 uv;
in vec3 photo_uv;
in vec4 surface;
in vec3 point;
in vec3 facing;
out vec4 colour;  // radiance, coverage

void main() {
    float tone = mix(texture(reflectance, uv).r, texture(photo, photo_uv.xy).r, photo_uv.z);
    float hidden = shadow(point, facing);
    float light = surface.x - hidden * surface.y + surface.z * (1.0 - 0.6 * hidden);
    colour = vec4((surface.w > 0.0 ? surface.w : tone) * light, 1.0, 0.0, 0.0);
}
