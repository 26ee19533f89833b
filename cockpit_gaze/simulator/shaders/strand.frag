in float shade;
out vec2 colour;

void main() {
    colour = vec2(shade, 1.0);
}
