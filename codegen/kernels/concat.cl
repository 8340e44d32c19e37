// Copies PARTS parts of ROWS rows side by side, a UNIT to each work-item. TABLE has each part's
// first column and the number of its source, and then the end of the last part.
#define SOURCE(number, address) \
  case number:                  \
    source = address;           \
    break;

kernel void NAME(entry)(KERNEL_PARAMS) {
  const size_t item = get_global_id(0);
  if (item >= (size_t)ROWS * COLUMNS) return;
  const size_t row = item / COLUMNS;
  const int column = item % COLUMNS;
  global const int2* table = (global const int2*)(TABLE);
  int part = 0;
  for (int end = PARTS; end - part > 1;) {
    const int middle = (part + end) / 2;
    if (table[middle].x <= column) {
      part = middle;
    } else {
      end = middle;
    }
  }
  global const uchar* source = 0;
  switch (table[part].y) { SOURCES }
  const int first = table[part].x;
  ((global UNIT*)(RESULT))[row * RESULT_COLUMNS + FIRST_COLUMN + column] =
      ((global const UNIT*)source)[row * (table[part + 1].x - first) + column - first];
}

#undef SOURCE
