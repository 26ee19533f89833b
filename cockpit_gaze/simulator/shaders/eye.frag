// Traces one ray into an eye whose optical axis is its own -z.
uniform vec3 centre;
uniform mat3 eye_from_rig;
uniform vec4 ball;  // radii of eyeball, limbus and pupil; the iris's z
uniform vec3 cornea_centre;
uniform vec3 cornea_axes;
uniform vec2 pupil_offset;
uniform vec3 tones;  // sclera, iris, pupil
uniform vec4 iris;  // darkness of the limbal ring, blur of the limbus, the pattern's seed, the limbus's height
uniform mat3 head_from_rig;
uniform vec3 upper_lid;  // a parabola's coefficients, over the eyeball's centre
uniform vec3 lower_lid;
uniform vec3 lid_shadow;  // its depth and reach; the light that the brow leaves
uniform vec2 glints;  // radius in radians, brightness
in vec3 aim;
out vec4 colour;

void main() {
    vec3 direction = normalize(aim - camera.position), from = aim - 120.0 * direction;
    cross_lenses(from, direction, -1.0);
    vec3 start = eye_from_rig * (from - centre), inward = eye_from_rig * direction, squeezed = inward / cornea_axes;
    float to_sclera = hit(start, inward, vec4(0.0, 0.0, 0.0, ball.x), -1.0);
    float to_cornea = hit((start - cornea_centre) / cornea_axes, normalize(squeezed), vec4(0, 0, 0, 1), -1.0) / length(squeezed);
    bool clear = to_cornea < min(to_sclera, 1e6) && start.z + to_cornea * inward.z < -5.0;
    if (!clear && to_sclera == MISSED) discard;
    vec3 local = start + inward * (clear ? to_cornea : to_sclera);
    vec3 own_normal = normalize(clear ? (local - cornea_centre) / (cornea_axes * cornea_axes) : local);
    vec3 point = centre + local * eye_from_rig, normal = own_normal * eye_from_rig;

    inward = refract(inward, own_normal, 1.0 / CORNEA_INDEX);
    vec2 seen = clear ? local.xy + inward.xy * (ball.w - local.z) / max(inward.z, 0.05) : local.xy;
    float radius = length(seen), from_pupil = distance(seen, pupil_offset);
    float fibres = waves(seen / max(radius, 0.1) * 11.0 + 0.3 * radius + iris.z) + 0.5 * waves(seen * 2.0 + iris.z);
    float coloured = tones.y * (1.0 + 0.3 * fract(iris.z) * fibres);
    coloured *= 1.0 + (fract(iris.z * 3.0) - 0.5) * 0.7 * smoothstep(1.8, 0.6, from_pupil - ball.z);  // the collarette
    coloured *= 1.0 - iris.x * smoothstep(0.7, 1.0, radius / ball.y);
    coloured = mix(tones.z, coloured, smoothstep(-0.06, 0.06, from_pupil - ball.z));
    float from_axis = local.z < 0.0 ? length(local.xy / vec2(1.0, iris.w)) : ball.x;
    float white = smoothstep(-iris.y, iris.y, from_axis - ball.y);
    float veins = 1.0 + 0.06 * waves(local.xy * 1.2 + iris.z) - 0.3 * fract(iris.z * 5.0) * smoothstep(7.0, 12.0, from_axis);
    vec3 facing = mix(-(vec3(0.0, 0.0, 1.0) * eye_from_rig), normalize(point - centre), white);
    float lit = 1.0 - shadow(point, normal);
    float light = diffuse(point, facing) - (1.0 - lit) * from_lamp(0, point, facing);
    float radiance = mix(coloured, tones.x * veins, white) * light;

    vec2 place = (head_from_rig * (point - centre)).xy;
    vec3 powers = vec3(place.x * place.x, place.x, 1.0);
    float under_lid = 1.0 - smoothstep(0.0, lid_shadow.y, dot(upper_lid, powers) + 0.5 - place.y);
    float over_lid = 1.0 - smoothstep(0.0, 1.5, place.y - dot(lower_lid, powers));
    radiance *= lid_shadow.z * (1.0 - lid_shadow.x * under_lid) * (1.0 - 0.35 * lid_shadow.x * over_lid);
    radiance *= 1.0 - 0.6 * lid_shadow.x * smoothstep(5.0, 13.0, abs(place.x));

    vec3 mirrored = reflect(direction, normal), leaving = point;
    cross_lenses(leaving, mirrored, 1.0);
    float gloss = clear ? 1.0 : fract(iris.z * 7.0) * 0.2;
    radiance += glints.y * gloss * mirrored_lamps(leaving, mirrored, glints.x);
    radiance += mirrored_room(leaving, mirrored) * (1.0 - under_lid * lid_shadow.x);

    vec4 clipped = clip(camera, point);
    gl_FragDepth = 0.5 + 0.5 * clipped.z / clipped.w;
    colour = vec4(radiance, 1.0, 0.0, 0.0);
}
