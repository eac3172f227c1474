// The arithmetic of a product of floats.
#define QUAD vec4
#define SUM vec4

vec4 multiply_add(float a, vec4 b, vec4 sum) {
    return a * b + sum;
}
