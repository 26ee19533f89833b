// Shared by every stage. Positions are millimetres in the view's frame: x right, y down, z forward.
uniform vec4 lens;  // clip-space focal lengths and centre
uniform vec4 lamps[MAX_LAMPS];  // position, and strength at the face
uniform int lamp_count;
uniform vec4 ambient;  // a gradient over normals, and a constant

vec4 clip(vec3 point) {
    const float NEAR = 50.0;
    return vec4(point.xy * lens.xy + point.z * lens.zw, point.z - 2.0 * NEAR, point.z);
}

float diffuse(vec3 point, vec3 normal) {
    const float WRAP = 0.25;  // light spreads under skin
    float light = ambient.w + dot(ambient.xyz, normal);
    for (int i = 0; i < lamp_count; i++)
        light += lamps[i].w * max(dot(normal, normalize(lamps[i].xyz - point)) + WRAP, 0.0) / (1.0 + WRAP);
    return light;
}
