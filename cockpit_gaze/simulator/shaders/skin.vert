uniform vec2 gloss;  // strength, exponent
in vec3 position;
in vec3 normal;
in vec2 place;
in vec3 photo_place;  // and the photo's share
in float shading;
in float clothes;
out vec2 uv;
out vec3 photo_uv;
out vec4 surface;  // light, the first lamp's part of it, shine, clothes
out vec3 point;
out vec3 facing;

void main() {
    vec3 mirrored = reflect(normalize(position - camera.position), normal);
    float shine = 0.0;
    for (int i = 0; i < lamp_count; i++)
        shine += lamps[i].w * pow(max(dot(mirrored, normalize(lamps[i].xyz - position)), 1e-4), gloss.y);
    uv = place;
    photo_uv = photo_place;
    surface = vec4(shading * vec3(diffuse(position, normal), from_lamp(0, position, normal), gloss.x * shine), clothes);
    point = position;
    facing = normal;
    gl_Position = clip(camera, apparent(position));
}
