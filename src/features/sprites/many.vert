
// The number of the texture's slot, and 1 for a tint that is applied as Tiled does it.
varying vec2 v_choice;

void main() {
    place();
    v_choice = kakan_value2().xy;
}
