// Saved commands, replayed with one submission.
#ifndef GPU_RUNTIME_GRAPH_H
#define GPU_RUNTIME_GRAPH_H

#include "runtime/command.h"

typedef struct Graph {
  Object object;
  Tape *tape;
} Graph;

// Until it ends, the context's commands are collected and not run.
Status graph_begin(Context *context);
Status graph_end(Context *context, Graph **made);
void graph_abandon(Context *context);
// Makes the copies that a replay would make for pending results. Unlike a replay, it may be tried
// again after it fails.
Status graph_preserve(Graph *graph);
Status graph_replay(Graph *graph);
uint32_t graph_length(const Graph *graph);

// Adds a command to the graph that is being recorded.
Status tape_append(Context *context, const Command *command);

#endif
