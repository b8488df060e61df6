
void main() { place(); }
