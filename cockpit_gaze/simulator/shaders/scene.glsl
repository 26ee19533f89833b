// Shared by every stage. LENS_COUNT and SHADOWS are constants, so that a plain scene compiles to less. Positions are millimetres in the rig's frame.
struct View {
    vec3 position;
    mat3 from_rig;
    vec4 optics;  // clip-space focal lengths and centre
};
struct Lens {  // as in optics.py
    vec4 front;  // a sphere's centre and radius
    vec4 back;
    vec3 vertex;
    mat3 from_rig;
    vec4 outline;
    float squareness;
};
uniform View camera;
uniform View first_lamp;
uniform sampler2D depths_from_lamp;
uniform float shadow_softness;
uniform Lens lenses[2];
uniform vec4 lamps[MAX_LAMPS];  // position, and strength at the face
uniform int lamp_count;
uniform vec4 ambient;  // a gradient over normals, and a constant
uniform mat3 screens[3];  // middle and half sides
uniform int screen_count;
uniform vec3 room;  // brightness of the room's mirror image and of the screens', and a seed

const float NEAR = 50.0, MISSED = 1e9;

vec4 clip(View view, vec3 point) {
    point = view.from_rig * (point - view.position);
    return vec4(point.xy * view.optics.xy + point.z * view.optics.zw, point.z - 2.0 * NEAR, point.z);
}

// How far along a ray it enters a sphere (side -1) or leaves it (side 1).
float hit(vec3 from, vec3 direction, vec4 sphere, float side) {
    float along = dot(sphere.xyz - from, direction);
    vec3 miss = from + along * direction - sphere.xyz;
    float inside = sphere.w * sphere.w - dot(miss, miss);
    return inside > 0.0 ? along + side * sqrt(inside) : MISSED;
}

bool within(Lens lens, vec3 point) {
    vec3 own = lens.from_rig * (point - lens.vertex);
    vec2 shares = pow(abs((own.xy - lens.outline.xy) / lens.outline.zw), vec2(lens.squareness));
    return shares.x + shares.y < 1.0 && own.z < lens.front.w;
}

void cross_surface(inout vec3 from, inout vec3 direction, vec4 sphere, float side, float ratio) {
    from += direction * hit(from, direction, sphere, side);
    direction = refract(direction, -side * normalize(from - sphere.xyz), ratio);
}

// Takes a ray inwards (side -1) or outwards (side 1) through a lens.
void cross_lens(Lens lens, inout vec3 from, inout vec3 direction, float side) {
    cross_surface(from, direction, side < 0.0 ? lens.front : lens.back, side, 1.0 / LENS_INDEX);
    cross_surface(from, direction, side < 0.0 ? lens.back : lens.front, side, LENS_INDEX);
}

// The same, through whichever lens is in its way.
void cross_lenses(inout vec3 from, inout vec3 direction, float side) {
    for (int i = 0; i < LENS_COUNT; i++) {
        vec3 there = from, bent = direction;
        cross_lens(lenses[i], there, bent, side);
        vec3 on_front = side > 0.0 ? there : from + direction * hit(from, direction, lenses[i].front, side);
        if (within(lenses[i], on_front) && dot(bent, bent) > 0.5) {
            from = there;
            direction = bent;
            return;
        }
    }
}

// Where the camera sees a point that may be behind a lens.
vec3 apparent(vec3 point) {
    for (int i = 0; i < LENS_COUNT; i++) {
        if (distance(point, lenses[i].back.xyz) > lenses[i].back.w - 2.5 || distance(point, lenses[i].vertex) > 75.0) continue;
        vec3 first = normalize(camera.position - point), there, last;
        for (int step = 0; step < 3; step++) {
            there = point;
            last = first;
            cross_lens(lenses[i], there, last, 1.0);
            first = normalize(first + normalize(camera.position - there) - last);
        }
        if (within(lenses[i], there) && dot(last, last) > 0.5)
            return camera.position + normalize(there - camera.position) * distance(point, camera.position);
    }
    return point;
}

float from_lamp(int i, vec3 point, vec3 normal) {
    const float WRAP = 0.25;  // light spreads under skin
    return lamps[i].w * max(dot(normal, normalize(lamps[i].xyz - point)) + WRAP, 0.0) / (1.0 + WRAP);
}

float diffuse(vec3 point, vec3 normal) {
    float light = ambient.w + dot(ambient.xyz, normal);
    for (int i = 0; i < lamp_count; i++) light += from_lamp(i, point, normal);
    return light;
}

// The share of the first lamp that is hidden from a point.
float shadow(vec3 point, vec3 normal) {
    const int TAPS = 10;
    if (SHADOWS == 0) return 0.0;
    vec4 clipped = clip(first_lamp, point + normal * (0.5 + 0.6 * shadow_softness));
    float hidden = 0.0, turn = 6.3 * fract(43758.5 * sin(dot(point, vec3(12.99, 78.23, 37.72))));
    for (int i = 0; i < TAPS; i++) {
        vec2 offset = shadow_softness * sqrt((i + 0.5) / TAPS) * vec2(cos(turn + 2.4 * i), sin(turn + 2.4 * i));
        float depth = texture(depths_from_lamp, 0.5 + 0.5 * (clipped.xy + offset * first_lamp.optics.xy) / clipped.w).r;
        hidden += float(NEAR / (1.0 - depth) < clipped.w - 0.8);
    }
    return 0.9 * hidden / TAPS;
}

float waves(vec2 at) {
    return sin(at.x + 1.7 * sin(at.y * 1.3)) * sin(at.y + 2.1 * sin(at.x * 0.7));
}

// The lamps as Gaussian spots of height 1, along a mirrored ray.
float mirrored_lamps(vec3 from, vec3 direction, float radius) {
    float light = 0.0;
    for (int i = 0; i < lamp_count; i++) {
        vec3 off = (direction - normalize(lamps[i].xyz - from)) / radius;
        light += exp(-min(dot(off, off), 40.0));
    }
    return light;
}

float mirrored_room(vec3 from, vec3 direction) {
    float light = room.x * smoothstep(0.2, 0.5, waves(direction.xy * 2.5 + room.z));
    for (int i = 0; i < screen_count; i++) {
        vec3 met = inverse(mat3(direction, screens[i][1], screens[i][2])) * (screens[i][0] - from);
        if (met.x < 0.0) continue;
        float windows = 0.75 + 0.5 * fract(room.z) * waves(floor(met.yz * 2.5 + room.z) * 7.0);
        light += room.y * windows * (1.0 - smoothstep(0.9, 1.1, max(abs(met.y), abs(met.z))));
    }
    return light;
}
