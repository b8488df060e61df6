// A fragment stage may have only half precision, where the square of 256 is already too large and
// that of 0.005 too small. Divided by this, a vector can be squared.
float kakan_largest(vec3 v) { return max(max(abs(v.x), abs(v.y)), max(abs(v.z), 1e-4)); }

vec3 kakan_direction(vec3 v) { return normalize(v / kakan_largest(v)); }

float kakan_length(vec3 v) { return length(v / kakan_largest(v)) * kakan_largest(v); }
