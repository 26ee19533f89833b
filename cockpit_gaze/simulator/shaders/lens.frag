// What both surfaces of a lens mirror. The fourth channel is the share of the scene behind that stays.
uniform int side;
uniform vec4 coating;  // transmission, reflectance, and a lamp's radius and brightness
in vec3 aim;
out vec4 colour;

float mirrored(vec3 from, vec3 direction) {
    return coating.y * (mirrored_room(from, direction) + coating.w * mirrored_lamps(from, direction, coating.z));
}

void main() {
    Lens lens = lenses[side];
    vec3 direction = normalize(aim - camera.position), from = aim - 150.0 * direction;
    vec3 point = from + direction * hit(from, direction, lens.front, -1.0);
    if (!within(lens, point)) discard;
    float light = mirrored(point, reflect(direction, normalize(point - lens.front.xyz)));
    cross_surface(from, direction, lens.front, -1.0, 1.0 / LENS_INDEX);
    float to_back = hit(from, direction, lens.back, -1.0);
    if (to_back != MISSED) {
        from += direction * to_back;
        direction = reflect(direction, normalize(from - lens.back.xyz));
        cross_surface(from, direction, lens.front, 1.0, LENS_INDEX);
        if (dot(direction, direction) > 0.5) light += coating.x * mirrored(from, direction);
    }
    vec4 clipped = clip(camera, point);
    gl_FragDepth = 0.5 + 0.5 * clipped.z / clipped.w;
    colour = vec4(light + 0.004 * coating.y, 1.0 - coating.x, 0.0, coating.x);
}
