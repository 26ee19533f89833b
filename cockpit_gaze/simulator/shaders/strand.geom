// Widens a segment into a ribbon that faces the camera.
layout(lines) in;
layout(triangle_strip, max_vertices = 4) out;
in vec4 end[];
in float radiance[];
out float shade;

void main() {
    vec3 along = normalize(end[1].xyz - end[0].xyz);
    vec3 across = normalize(cross(along, end[0].xyz - camera.position));
    for (int corner = 0; corner < 4; corner++) {
        int i = corner / 2;
        vec3 offset = across * (float(corner % 2) - 0.5) + along * 0.3 * (float(i) - 0.5);
        shade = radiance[i];
        gl_Position = clip(camera, end[i].xyz + offset * end[i].w);
        EmitVertex();
    }
}
