#include "tasks/verify/diagnose.h"

#include "ops/movement.h"
#include "runtime/device.h"
#include "tasks/verify/probe.h"

#include <math.h>

typedef struct inquiry {
    const om_trial *trial;
    const om_function *function;
    om_tensor *const *inputs;
    om_device reference;
    om_tensor **got;  /* From the plan that really runs. */
    om_probe whole;   /* The reference, from the inputs alone. */
    om_probe steps;   /* The device's plan, with each step seen. */
    om_probe by_step; /* The reference, following that. */
} inquiry;

typedef struct suspect {
    int step;
    const om_value *value;
    om_difference difference;
} suspect;

/* Returns the first that fails, or -1. */
static int compare_outputs(const inquiry *in, om_tensor *const *expected, om_tensor *const *got,
                           om_tolerance tolerance, om_difference *difference) {
    for (int i = 0; i < in->function->output_count; i++) {
        *difference = om_difference_of(expected[i], got[i], tolerance);
        if (difference->fails) {
            return i;
        }
    }
    return -1;
}

static bool outputs_differ(const inquiry *in, om_tensor *const *expected, om_tensor *const *got) {
    om_difference difference;
    return compare_outputs(in, expected, got, in->trial->tolerance, &difference) >= 0;
}

static void judge_outputs(const inquiry *in, om_tensor *const *expected, om_tensor *const *got,
                          om_tolerance tolerance) {
    om_difference difference;
    int wrong = compare_outputs(in, expected, got, tolerance, &difference);
    if (wrong >= 0) {
        OM_SAY(in->trial->result->message, "output %d: %s", wrong, difference.text);
    }
}

/* A sum's rounding grows with its terms, and a model's inner values may be of any size. */
static om_difference compare_inner(const inquiry *in, const om_tensor *expected,
                                   const om_tensor *got) {
    om_tolerance tolerance = in->trial->tolerance;
    tolerance.floats.atol *= fmax(1, om_largest_magnitude(expected));
    return om_difference_of(expected, got, tolerance);
}

/* The reference has no conversions of layout, and no values that were recomputed. */
static const om_tensor *expected_of(const inquiry *in, const om_value *value) {
    const om_tensor *expected = om_probe_contents(&in->by_step, value);
    if (expected || value->producer->op != &om_op_relayout) {
        return expected;
    }
    const om_value *source = value->producer->in[0];
    return source->tensor     ? source->tensor
           : source->variable ? source->variable
                              : om_probe_contents(&in->steps, source);
}

/* The first step that is outside its tolerance, or else the nearest to it. */
static suspect find_suspect(const inquiry *in) {
    suspect found = {0};
    const om_graph *graph = &in->steps.plan.graph;
    for (int i = 0; i < graph->node_count && !found.difference.fails; i++) {
        om_value *const *outs = graph->nodes[i]->outs;
        for (int out = 0; out < OM_MAX_NODE_OUTPUTS && outs[out]; out++) {
            const om_tensor *got = om_probe_contents(&in->steps, outs[out]);
            const om_tensor *expected = got ? expected_of(in, outs[out]) : NULL;
            om_difference difference =
                expected ? compare_inner(in, expected, got) : (om_difference){0};
            if (difference.share > found.difference.share) {
                found = (suspect){i, outs[out], difference};
            }
        }
    }
    return found;
}

/* Adds one stage at a time, until the suspect's value goes wrong. Leaves *pass NULL if it is wrong
 * with none. */
static om_status find_pass(const inquiry *in, const om_value *value, const char **pass) {
    const om_tensor *expected = om_probe_contents(&in->by_step, value);
    for (int stages = 0; expected && stages <= om_probe_stage_count(); stages++) {
        om_probe probe;
        om_probe_options options = {&in->function->device, .stages = stages, .watched = value};
        om_status status = om_probe_run(in->function, in->inputs, &options, &probe);
        bool wrong =
            status == OM_OK && compare_inner(in, expected, om_probe_contents(&probe, value)).fails;
        om_probe_free(&probe);
        if (status != OM_OK || wrong) {
            *pass = wrong && stages > 0 ? om_probe_stage_name(stages - 1) : NULL;
            return status;
        }
    }
    return OM_OK;
}

typedef struct step_words {
    char text[384];
} step_words;

static void put_in_words(const om_step_profile *step, void *user) {
    OM_SAY(((step_words *)user)->text, "%s (%s %s, kernel %s)", step->layer, step->op, step->shape,
           step->kernel);
}

static om_status accuse(const inquiry *in, const suspect *found) {
    om_verify_result *result = in->trial->result;
    const om_step *step = &in->steps.plan.steps[found->step];
    step_words words;
    om_report_step(&(om_interval){.node = step->node, .kernel = step->kernel}, put_in_words,
                   &words);
    if (!found->difference.fails) {
        OM_SAY(result->cause,
               "no step alone is outside the tolerance; the nearest, at %.2g of it, is step %d, %s",
               found->difference.share, found->step + 1, words.text);
        return OM_OK;
    }
    result->step = found->step + 1;
    OM_SAY(result->layer, "%s", step->node->name);
    OM_SAY(result->kernel, "%s", step->kernel);
    bool outputs_are_right = !om_trial_has_failed(in->trial);
    if (outputs_are_right) {
        OM_SAY(result->message, "step %d: %s", result->step, found->difference.text);
    }
    /* The step is named even if the search for the pass fails. */
    const char *pass = NULL;
    (void)find_pass(in, found->value, &pass);
    OM_SAY(result->pass, "%s", pass ? pass : "");
    OM_SAY(result->cause, "first diverges at step %d, %s%s%s%s%s", result->step, words.text,
           pass ? ", which is right until the pass " : "", result->pass,
           outputs_are_right ? "" : ": ", outputs_are_right ? "" : found->difference.text);
    return OM_OK;
}

static om_status check_steps(inquiry *in) {
    om_verify_result *result = in->trial->result;
    om_probe_options seeing = {&in->function->device, om_probe_stage_count(), .sees_steps = true};
    OM_TRY(om_blame(om_probe_run(in->function, in->inputs, &seeing, &in->steps),
                    "keeping every step's results"));
    OM_TRY(om_probe_run(in->function, in->inputs,
                        &(om_probe_options){&in->reference, .follows = &in->steps}, &in->by_step));
    if (!om_trial_has_failed(in->trial)) {
        judge_outputs(in, in->by_step.outputs, in->got, in->trial->tolerance);
    }
    suspect found = find_suspect(in);
    if (found.difference.fails) {
        return accuse(in, &found);
    }
    if (om_trial_has_failed(in->trial) && outputs_differ(in, in->steps.outputs, in->got)) {
        OM_SAY(result->pass, "plan_memory");
        OM_SAY(result->cause, "every step is right while no two values share memory, so the fault "
                              "is in the pass plan_memory, or in a step that runs in place");
        return OM_OK;
    }
    return om_trial_has_failed(in->trial) && found.value ? accuse(in, &found) : OM_OK;
}

static om_status check_lowering(const inquiry *in) {
    om_probe floats;
    om_status status = om_probe_run(
        in->function, in->inputs, &(om_probe_options){&in->reference, .in_floats = true}, &floats);
    if (status == OM_OK) {
        om_tolerance tolerance = in->trial->tolerance;
        tolerance.integers.atol += 1;
        judge_outputs(in, floats.outputs, in->whole.outputs, tolerance);
    }
    om_probe_free(&floats);
    if (om_trial_has_failed(in->trial)) {
        OM_SAY(in->trial->result->pass, "lower_to_integers");
        OM_SAY(in->trial->result->cause, "on the reference device too, the integer steps of the "
                                         "pass lower_to_integers differ from the float ops");
    }
    return status;
}

static om_status inquire(inquiry *in, om_function *function, om_checks checks) {
    OM_TRY(om_function_run(function, in->inputs, in->got));
    OM_TRY(om_device_open(OM_DEVICE(.device = "reference", .threads = in->trial->device.threads),
                          &in->reference));
    OM_TRY(om_probe_run(function, in->inputs, &(om_probe_options){.device = &in->reference},
                        &in->whole));
    /* One byte that tips over a half changes all that follows, so only the steps can be judged. */
    if (!in->whole.requantizes) {
        om_tolerance tolerance = in->trial->tolerance;
        tolerance.integers.atol =
            checks.every_step ? INFINITY : tolerance.integers.atol; /* So does a near tie. */
        judge_outputs(in, in->whole.outputs, in->got, tolerance);
    }
    if (checks.every_step || in->whole.requantizes || om_trial_has_failed(in->trial)) {
        OM_TRY(check_steps(in));
    }
    return checks.lowering && !om_trial_has_failed(in->trial) ? check_lowering(in) : OM_OK;
}

om_status om_check_function(const om_trial *trial, om_function *function, om_tensor *const *inputs,
                            om_checks checks) {
    inquiry in = {trial, function, inputs, .got = om_trial_tensors_new(function->output_count)};
    om_status status = in.got ? inquire(&in, function, checks) : OM_ERROR_MEMORY;
    om_probe_free(&in.by_step);
    om_probe_free(&in.steps);
    om_probe_free(&in.whole);
    om_trial_tensors_free(in.got, function->output_count);
    return status;
}
