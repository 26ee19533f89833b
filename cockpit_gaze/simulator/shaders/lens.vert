// A square that covers a lens, for the fragment stage to trace rays through.
uniform int side;
out vec3 aim;

void main() {
    vec3 middle = lenses[side].vertex + vec3(lenses[side].outline.xy, 4.0) * lenses[side].from_rig;
    vec2 corner = vec2(gl_VertexID % 2, gl_VertexID / 2) * 2.0 - 1.0;
    aim = middle + vec3(corner * 1.2 * length(lenses[side].outline.zw), 0.0) * camera.from_rig;
    gl_Position = clip(camera, aim);
}
