/* What the user should hear of a quantization. Each does nothing without options->on_note. */
#ifndef OM_TASKS_QUANTIZE_NOTES_H
#define OM_TASKS_QUANTIZE_NOTES_H

#include "tasks/quantize/draft.h"

__attribute__((format(printf, 2, 3))) void om_quantize_note(const om_quantize_options *options,
                                                            const char *format, ...);

/* Of poor calibration images, layers that stay in float, and a goal that is missed. snr is that of
 * the logits on the probes. */
void om_note_draft(const om_draft *draft, const om_preprocessing *recipe, double snr,
                   const om_quantize_options *options);

/* If options->agreement is poor. snr is as above. */
void om_note_agreement(double snr, const om_quantize_options *options);

#endif
