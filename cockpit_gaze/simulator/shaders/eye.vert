// A square that covers the eyeball, for the fragment stage to trace rays through.
uniform vec3 centre;
out vec3 aim;

void main() {
    aim = centre + vec3(vec2(gl_VertexID % 2, gl_VertexID / 2) * 42.0 - 21.0, 0.0) * camera.from_rig;
    gl_Position = clip(camera, aim);
}
