// A fragment stage may have only half precision, where the square of 256 is already too large and
// that of 0.005 too small. Divided by this, a vector can be squared.
float largest(vec3 v) { return max(max(abs(v.x), abs(v.y)), max(abs(v.z), 1e-4)); }

vec3 direction(vec3 v) { return normalize(v / largest(v)); }

float schlick(float cosine) {
    float rest = 1.0 - cosine;
    return rest * rest * rest * rest * rest;
}
