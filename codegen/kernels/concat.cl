// Copies PARTS parts of ROWS rows side by side, a UNIT to each work-item. TABLE has each part's
// first column and the numbers of its source and its conversion, and then the end of the last part.
#define SOURCE(number, address)              \
  case number:                               \
    source = (global const UNIT*)(address);  \
    break;
#define CONVERSION(number, convert)                                  \
  case number:                                                       \
    for (int i = 0; i < sizeof(UNIT); ++i) convert(piece.bytes + i); \
    break;

ITEM_TASK void NAME(task)(TASK_PARAMS, const size_t item) {
  if (item >= (size_t)ROWS * COLUMNS) return;
  const size_t row = item / COLUMNS;
  const int column = item % COLUMNS;
  global const int4* table = (global const int4*)(TABLE);
  int part = 0;
  for (int end = PARTS; end - part > 1;) {
    const int middle = (part + end) / 2;
    if (table[middle].x <= column) {
      part = middle;
    } else {
      end = middle;
    }
  }
  global const UNIT* source = 0;
  switch (table[part].y) { SOURCES }
  const int first = table[part].x;
  union {
    UNIT unit;
    uchar bytes[sizeof(UNIT)];
  } piece;
  piece.unit = source[row * (table[part + 1].x - first) + column - first];
#if CONVERTS
  switch (table[part].z) { CONVERSIONS }
#endif
  ((global UNIT*)(RESULT))[row * RESULT_COLUMNS + FIRST_COLUMN + column] = piece.unit;
}
