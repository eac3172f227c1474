/* The recipe that a run follows where the user has not chosen. */
#ifndef OM_TASKS_TRAIN_DEFAULTS_H
#define OM_TASKS_TRAIN_DEFAULTS_H

#include "tasks/train/settings.h"

typedef struct om_train_case {
    int64_t samples;           /* To train on. */
    int64_t pieces;            /* Of a batch: see spread.h. */
    int64_t statistic_pieces;  /* Those that batch norm sees apart. */
    int32_t classes, features; /* The head's outputs and inputs. */
    int32_t side;              /* The input's longer one. */
    bool pretrained, new_head, head_only;
} om_train_case;

/* The share to hold out is needed before the samples can be counted. */
void om_choose_holdout(bool has_validation, om_train_settings *settings);

/* Decides all that is still undecided. */
void om_choose_settings(const om_train_case *given, om_train_settings *settings);

/* Batches are full, so all the samples make one if they are fewer than was asked for. */
int32_t om_batch_size_for(const om_train_settings *settings, int64_t samples);

/* A linear warm-up, and then half a cosine down towards 0. Steps count from 0. */
double om_rate_at(const om_train_settings *settings, int64_t step, int64_t steps);

#endif
