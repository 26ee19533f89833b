uniform vec2 gloss;  // strength, exponent
in vec3 position;
in vec3 normal;
in vec2 place;
in float shading;
in float clothes;
out vec2 uv;
out vec3 surface;  // light, shine, clothes

void main() {
    vec3 mirrored = reflect(normalize(position), normal);
    float shine = 0.0;
    for (int i = 0; i < lamp_count; i++)
        shine += lamps[i].w * pow(max(dot(mirrored, normalize(lamps[i].xyz - position)), 1e-4), gloss.y);
    uv = place;
    surface = vec3(shading * diffuse(position, normal), shading * gloss.x * shine, clothes);
    gl_Position = clip(position);
}
