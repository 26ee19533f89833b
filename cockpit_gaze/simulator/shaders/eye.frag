// Traces one ray into a two-sphere eye whose optical axis is its own -z.
uniform vec3 centre;
uniform mat3 eye_from_view;
uniform vec4 ball;  // radii of eyeball, cornea, iris and pupil
uniform vec2 depths;  // of the iris's plane and the cornea's centre
uniform vec3 tones;  // sclera, iris, pupil
uniform vec3 iris;  // darkness of the limbal ring, blur of the limbus, the pattern's seed
uniform vec3 head_right;
uniform vec3 head_up;
uniform vec4 lid;  // the upper lid's height; its shadow's depth and reach; the shadow of the brow
uniform vec3 glints;  // radius in radians, brightness, brightness of the room's mirror image
in vec3 ray;
out vec2 colour;

float hit(vec3 from, vec3 direction, vec3 middle, float radius) {
    float along = dot(middle - from, direction);
    vec3 miss = from + along * direction - middle;
    float inside = radius * radius - dot(miss, miss);
    return inside > 0.0 ? along - sqrt(inside) : 1e9;
}

float waves(vec2 at) {
    at += iris.z;
    return sin(at.x + 1.7 * sin(at.y * 1.3)) * sin(at.y + 2.1 * sin(at.x * 0.7));
}

void main() {
    vec3 direction = normalize(ray);
    vec3 axis = -(vec3(0.0, 0.0, 1.0) * eye_from_view);
    vec3 cornea = centre + axis * depths.y;
    vec3 from = ray - 30.0 * direction;
    float to_sclera = hit(from, direction, centre, ball.x), to_cornea = hit(from, direction, cornea, ball.y);
    if (min(to_sclera, to_cornea) > 1e8) discard;
    bool clear = to_cornea < to_sclera;
    vec3 point = from + direction * min(to_sclera, to_cornea);
    vec3 normal = normalize(point - (clear ? cornea : centre));

    vec3 local = eye_from_view * (point - centre);
    float from_axis = local.z < 0.0 ? length(local.xy) : ball.x;
    float tone = tones.x * (1.0 + 0.05 * waves(local.xy * 1.2));
    vec3 inward = eye_from_view * refract(direction, normal, 1.0 / CORNEA_INDEX);
    vec2 seen = clear ? local.xy + inward.xy * (-depths.x - local.z) / max(inward.z, 0.05) : local.xy;
    float radius = length(seen);
    float fibres = waves(seen / max(radius, 0.1) * 11.0 + 0.3 * radius) + 0.5 * waves(seen * 2.0);
    float coloured = tones.y * (1.0 + 0.25 * fract(iris.z) * fibres);
    coloured *= 1.0 - iris.x * smoothstep(0.7, 1.0, radius / ball.z);
    coloured = mix(tones.z, coloured, smoothstep(-0.06, 0.06, radius - ball.w));
    float white = smoothstep(-iris.y, iris.y, from_axis - ball.z);
    float radiance = mix(coloured * diffuse(point, axis), tone * diffuse(point, normalize(point - centre)), white);

    float across = dot(point - centre, head_right);
    float below_lid = lid.x - 0.035 * across * across - dot(point - centre, head_up);
    radiance *= lid.w * (1.0 - lid.y * (1.0 - smoothstep(0.0, lid.z, below_lid)));
    radiance *= 1.0 - 0.6 * lid.y * smoothstep(5.0, 13.0, abs(across));

    vec3 mirrored = reflect(direction, normal);
    for (int i = 0; i < lamp_count; i++) {
        vec3 off = (mirrored - normalize(lamps[i].xyz - point)) / glints.x;
        radiance += glints.y * (clear ? 1.0 : fract(iris.z * 7.0) * 0.1) * exp(-dot(off, off));
    }
    radiance += glints.z * smoothstep(0.2, 0.5, waves(mirrored.xy * 2.5 + lid.z * 9.0));

    vec4 clipped = clip(point);
    gl_FragDepth = 0.5 + 0.5 * clipped.z / clipped.w;
    colour = vec2(radiance, 1.0);
}
