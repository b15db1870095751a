// Counting up from the first byte of one view and down from the last byte of the other, the two
// meet if some sum of strides, each taken a bounded number of times, is the distance between those
// bytes. NumPy's `shares_memory` poses the same problem. It is hard in general, but the views that
// people make collapse to a few terms.
#include "base/overlap.h"

#include "base/arithmetic.h"

enum { MAX_TERMS = 2 * (MAX_RANK + 1), SEARCH_STEPS = 4096 };

typedef struct Term {
  uint64_t stride, most;
} Term;

// Sorted by rising stride.
typedef struct Sum {
  int count;
  Term terms[MAX_TERMS];
} Sum;

static void add_term(Sum *sum, uint64_t stride, uint64_t most) {
  if (stride == 0 || most == 0) {
    return;
  }
  int place = sum->count++;
  for (; place > 0 && sum->terms[place - 1].stride > stride; place--) {
    sum->terms[place] = sum->terms[place - 1];
  }
  sum->terms[place] = (Term){stride, most};
}

static void add_view(Sum *sum, const Layout *layout, uint32_t size) {
  add_term(sum, 1, size - 1);
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    add_term(sum, layout->strides[axis] * size, layout->shape.dims[axis] - 1);
  }
}

// Merges terms, to shorten the search. If one stride is a multiple of a smaller one, and the
// smaller can be taken often enough to fill the gaps between its multiples, then together they
// reach exactly what the smaller stride reaches with a greater bound.
static void absorb_terms(Sum *sum) {
  int kept = 0;
  for (int next = 0; next < sum->count; next++) {
    Term term = sum->terms[next];
    Term *last = kept > 0 ? &sum->terms[kept - 1] : NULL;
    if (last && term.stride % last->stride == 0 && last->most + 1 >= term.stride / last->stride) {
      last->most += term.most * (term.stride / last->stride);
    } else {
      sum->terms[kept++] = term;
    }
  }
  sum->count = kept;
}

// Whether the first `count` terms can add up to `target`. When the search has used up its steps it
// answers yes, since a false overlap only refuses a call, and a missed one would be a race.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_TERMS deep
static bool can_reach(const Term *terms, int count, uint64_t target, int *steps) {
  if (count == 0) {
    return target == 0;
  }
  uint64_t rest = 0;
  for (int smaller = 0; smaller < count - 1; smaller++) {
    rest += terms[smaller].stride * terms[smaller].most;
  }
  Term term = terms[count - 1];
  uint64_t fewest = target > rest ? divide_up(target - rest, term.stride) : 0;
  for (uint64_t times = fewest; times <= least(term.most, target / term.stride); times++) {
    if (--*steps < 0 || can_reach(terms, count - 1, target - times * term.stride, steps)) {
      return true;
    }
  }
  return false;
}

static uint64_t end_byte(const Layout *layout, uint32_t size) {
  return (layout->offset + layout_extent(layout)) * size;
}

static bool same_elements(const Layout *a, const Layout *b) {
  Layout first;
  Layout second;
  layout_merge_axes(a, &first);
  layout_merge_axes(b, &second);
  bool same = first.offset == second.offset && shape_equals(&first.shape, &second.shape);
  for (int axis = 0; same && axis < first.shape.rank; axis++) {
    same = first.strides[axis] == second.strides[axis];
  }
  return same;
}

bool overlap_of_extents(const Layout *a, uint32_t a_size, const Layout *b, uint32_t b_size) {
  return a->count > 0 && b->count > 0 && a->offset * a_size < end_byte(b, b_size) &&
         b->offset * b_size < end_byte(a, a_size);
}

Overlap overlap_of(const Layout *a, uint32_t a_size, const Layout *b, uint32_t b_size) {
  if (!overlap_of_extents(a, a_size, b, b_size)) {
    return OVERLAP_NONE;
  }
  if (a_size == b_size && same_elements(a, b)) {
    return OVERLAP_SAME;
  }
  Sum sum = {0};
  add_view(&sum, a, a_size);
  add_view(&sum, b, b_size);
  absorb_terms(&sum);
  int steps = SEARCH_STEPS;
  uint64_t distance = end_byte(b, b_size) - 1 - a->offset * a_size;
  return can_reach(sum.terms, sum.count, distance, &steps) ? OVERLAP_SOME : OVERLAP_NONE;
}
