in float shade;
out vec4 colour;

void main() {
    colour = vec4(shade, 1.0, 0.0, 0.0);
}
