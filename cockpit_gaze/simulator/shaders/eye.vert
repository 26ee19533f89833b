// A square that covers the eyeball, for the fragment stage to trace rays through.
uniform vec3 centre;
out vec3 ray;

void main() {
    ray = centre + vec3(vec2(gl_VertexID % 2, gl_VertexID / 2) * 34.0 - 17.0, 0.0);
    gl_Position = clip(ray);
}
