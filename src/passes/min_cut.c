/* Ford and Fulkerson's method. Vertex v becomes an edge from point 2v to point 2v + 1. */
#include "passes/min_cut.h"

enum {
    MOST_POINTS = 2 * OM_MAX_TERMS + 2,
    MOST_ARCS = 2 * OM_MAX_TERMS * (OM_MAX_ELEMENT_INPUTS + 2)
};
enum { UNLIMITED = 1000, UNSEEN = -1 };

/* Arcs come in pairs, each the other's reverse. */
typedef struct network {
    struct {
        int16_t to, next, room;
    } arcs[MOST_ARCS];
    int16_t first_arc[MOST_POINTS], reached_by[MOST_POINTS];
    int arc_count, source, sink;
} network;

static void connect(network *net, int from, int to, int room) {
    for (int reverse = 0; reverse < 2; reverse++) {
        int arc = net->arc_count++;
        int start = reverse ? to : from;
        net->arcs[arc].to = (int16_t)(reverse ? from : to);
        net->arcs[arc].room = (int16_t)(reverse ? 0 : room);
        net->arcs[arc].next = net->first_arc[start];
        net->first_arc[start] = (int16_t)arc;
    }
}

static bool find_path(network *net) {
    int queue[MOST_POINTS];
    memset(net->reached_by, UNSEEN, sizeof net->reached_by);
    net->reached_by[net->source] = 0;
    queue[0] = net->source;
    for (int head = 0, tail = 1; head < tail; head++) {
        for (int arc = net->first_arc[queue[head]]; arc != UNSEEN; arc = net->arcs[arc].next) {
            int to = net->arcs[arc].to;
            if (net->arcs[arc].room && net->reached_by[to] == UNSEEN) {
                net->reached_by[to] = (int16_t)arc;
                queue[tail++] = to;
            }
        }
    }
    return net->reached_by[net->sink] != UNSEEN;
}

void om_min_cut(om_cut_vertex *vertices, int count) {
    network net = {.source = 2 * count, .sink = 2 * count + 1};
    memset(net.first_arc, UNSEEN, sizeof net.first_arc);
    for (int v = 0; v < count; v++) {
        connect(&net, 2 * v, 2 * v + 1, vertices[v].cost);
        for (int i = 0; i < vertices[v].input_count; i++) {
            connect(&net, 2 * vertices[v].inputs[i] + 1, 2 * v, UNLIMITED);
        }
        if (vertices[v].input_count == 0) {
            connect(&net, net.source, 2 * v, UNLIMITED);
        }
        if (vertices[v].sink) {
            connect(&net, 2 * v + 1, net.sink, UNLIMITED);
        }
    }
    while (find_path(&net)) {
        for (int at = net.sink; at != net.source; at = net.arcs[net.reached_by[at] ^ 1].to) {
            net.arcs[net.reached_by[at]].room--;
            net.arcs[net.reached_by[at] ^ 1].room++;
        }
    }
    for (int v = 0, point = 0; v < count; v++, point += 2) {
        vertices[v].cut = net.reached_by[point] != UNSEEN && net.reached_by[point + 1] == UNSEEN;
    }
}
