// The elementwise ops. Vulkan's own functions promise little near their zeros.
#include "activations.glsl"
#include "element_codes.glsl"

vec4 expm1(vec4 x) {
    vec4 series = vec4(1);
    FOR(i, 7) {
        series = 1.0 + series * x * (1.0 / float(8 - i));
    }
    return mix(exp(x) - 1.0, x * series, lessThan(abs(x), vec4(0.5)));
}

// The logarithm of x, which is 1 + excess.
vec4 logarithm(vec4 x, vec4 excess) {
    vec4 s = excess / (2.0 + excess);
    vec4 series = vec4(0);
    FOR(i, 7) {
        series = series * s * s + 2.0 / float(13 - 2 * i);
    }
    vec4 far = mix(log(x), x, isinf(x));
    far = mix(far, vec4(-INFINITY), equal(x, vec4(0)));
    far = mix(vec4(NOT_A_NUMBER), far, greaterThanEqual(x, vec4(0)));
    return mix(far, s * series, lessThan(abs(excess), vec4(0.5)));
}

vec4 with_sign_of(vec4 x, vec4 magnitude) {
    return mix(mix(magnitude, -magnitude, lessThan(x, vec4(0))), x, isnan(x));
}

vec4 hyperbolic_tangent(vec4 x) {
    vec4 e = expm1(2.0 * min(abs(x), 10.0));
    return with_sign_of(x, e / (e + 2.0));
}

// Taylor's series, and from 1 on Abramowitz and Stegun's formula 7.1.26.
vec4 error_function(vec4 x) {
    vec4 a = min(abs(x), 10.0);
    vec4 series = vec4(0);
    FOR(i, 11) {
        series = 1.0 / float(21 - 2 * i) - series * a * a * (1.0 / float(11 - i));
    }
    vec4 t = 1.0 / (1.0 + 0.3275911 * a);
    vec4 tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 +
                t * (-1.453152027 + t * 1.061405429))));
    return with_sign_of(x, mix(1.0 - tail * exp(-a * a), 1.128379167 * a * series,
                               lessThan(a, vec4(1))));
}

// Being precise, a value that is computed twice is the same both times.
vec4 element(int code, vec4 a, vec4 b, vec4 c, vec4 d) {
    precise vec4 y = a;
    switch (code) {
    case OM_ELEMENT_COPY: break;
    case OM_ELEMENT_ADD: y = a + b; break;
    case OM_ELEMENT_SUB: y = a - b; break;
    case OM_ELEMENT_MUL: y = a * b; break;
    case OM_ELEMENT_MUL_ADD: y = fma(a, b, c); break;
    case OM_ELEMENT_RELU: y = relu(a); break;
    case OM_ELEMENT_GATE: y = mix(vec4(0), a, greaterThan(b, vec4(0))); break;
    case OM_ELEMENT_SCALE_SHIFT: y = fma(a - b, c, d); break;
    case OM_ELEMENT_DIV: y = a / b; break;
    case OM_ELEMENT_NEG: y = -a; break;
    case OM_ELEMENT_ABS: y = abs(a); break;
    case OM_ELEMENT_MAXIMUM: y = mix(mix(b, a, greaterThanEqual(a, b)), a, isnan(a)); break;
    case OM_ELEMENT_MINIMUM: y = mix(mix(b, a, lessThanEqual(a, b)), a, isnan(a)); break;
    case OM_ELEMENT_GREATER: y = vec4(greaterThan(a, b)); break;
    case OM_ELEMENT_GREATER_EQUAL: y = vec4(greaterThanEqual(a, b)); break;
    case OM_ELEMENT_WHERE: y = mix(b, c, equal(a, vec4(0))); break;
    case OM_ELEMENT_RELU6: y = relu6(a); break;
    case OM_ELEMENT_SQRT: y = sqrt(a); break;
    case OM_ELEMENT_FLOOR: y = floor(a); break;
    case OM_ELEMENT_ROUND: y = roundEven(a); break;
    case OM_ELEMENT_RSQRT: y = inversesqrt(a); break;
    case OM_ELEMENT_HARD_SIGMOID: y = hard_sigmoid(a); break;
    case OM_ELEMENT_HARD_SWISH: y = a * hard_sigmoid(a); break;
    case OM_ELEMENT_EXP: y = exp(a); break;
    case OM_ELEMENT_EXPM1: y = expm1(a); break;
    case OM_ELEMENT_LOG: y = logarithm(a, a - 1.0); break;
    case OM_ELEMENT_LOG1P: y = logarithm(a + 1.0, a); break;
    case OM_ELEMENT_TANH: y = hyperbolic_tangent(a); break;
    case OM_ELEMENT_SIGMOID: y = 1.0 / (1.0 + exp(-a)); break;
    case OM_ELEMENT_ERF: y = error_function(a); break;
    }
    return y;
}
