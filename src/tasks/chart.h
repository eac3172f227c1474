/* Line charts in SVG, for a page or a file of their own. */
#ifndef OM_TASKS_CHART_H
#define OM_TASKS_CHART_H

#include <stdbool.h>
#include <stdio.h>

enum { OM_MOST_SERIES = 2 };

typedef struct om_series {
    const char *name;
    const double *values; /* One that is not finite leaves a gap. NULL: no such series. */
    const double *errors; /* Half the height of a band around the line, or NULL. */
} om_series;

/* Its words are markup already. Text takes the colour of what surrounds it. */
typedef struct om_chart {
    const char *title, *x_label;
    const char *note; /* A line under the title, or NULL. */
    int width, height;
    int count; /* Of each series' values, which lie evenly from first_x to last_x. */
    double first_x, last_x;
    bool whole_x;
    bool percent;     /* The values are shares of 1. */
    bool from_zero;   /* The y axis includes 0. */
    double log_floor; /* Above 0: the y axis is logarithmic, and lower values count as this. */
    om_series series[OM_MOST_SERIES];
    const double *marks; /* Places on the x axis to point out. */
    int mark_count;
    const char *mark_name;
    bool opaque; /* Black on white, whatever surrounds it. */
} om_chart;

/* Call it from an om_markup_fn. */
void om_chart_write(FILE *out, const om_chart *chart);

#endif
