// The C baseline: the value of 4x4 Rubik's Magic, with no reachability, census or table.
//
//   cc -O3 -march=native -fopenmp magic_baseline.c -o magic_baseline
//   ./magic_baseline LINE MISERE LOCKED_ONLY        # 3 0 0 prints "win 16"
//
// A position is a layout (who stands where) and the faces of its tiles. Each layout that is the
// least of its eight images has a block of bytes: a row for each way X's tiles can face and a
// column for each of O's, up to swapping a player's two faces. Half a turn (flip, or place) takes
// one block to another by permuting rows and columns, which AVX2 does 32 bytes at a time.
//
// A byte is a score for X: LEVEL for a draw, more for a win and less for a loss, and further from
// LEVEL the fewer tiles the game ends with. So X takes the highest, O the lowest.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { SIDE = 4, CELLS = 16, SETS = 1 << CELLS, FULL = SETS - 1, TURNS = 8 };
enum { MOST_FACES = 128, MOST_LINES = 64, MOST_LAYOUTS = 1 << 18, TERNARY_LAYOUTS = 43046721 };
enum { LEVEL = 64, LONGEST = CELLS + 1 };
enum { X, O };

typedef unsigned Cells;  // a bit for each cell, along the rows
typedef struct { Cells tiles[2]; } Layout;
typedef struct { Cells gone, come; } Step;  // the cells that a half-move empties and fills, or 0
typedef struct { int tiles, rows, cols; size_t area; uint8_t *blocks; } Tier;

static bool misere, locked_only;
static Cells lines[MOST_LINES];
static int line_count;
static uint16_t images[TURNS][SETS];
static uint32_t ternary[SETS];  // a set's bits, read in base 3
static Layout layouts[CELLS + 1][MOST_LAYOUTS];
static int layout_count[CELLS + 1];
static uint32_t *layout_index;  // by the layout in base 3

// The board

static int count(Cells cells) { return __builtin_popcount(cells); }
static Cells lowest(Cells cells) { return cells & -cells; }
static Cells cell_at(int row, int col) { return 1u << (row * SIDE + col); }

static Cells beside(Cells cells) {
  return ((cells & 0x7777) << 1 | (cells & 0xEEEE) >> 1 | cells << SIDE | cells >> SIDE) & FULL;
}

static void find_lines(int length) {
  static const int directions[4][2] = {{0, 1}, {1, 0}, {1, 1}, {1, -1}};
  for (int cell = 0; cell < CELLS; cell++)
    for (int d = 0; d < 4; d++) {
      Cells line = 0;
      int row = cell / SIDE, col = cell % SIDE;
      while (count(line) < length && row < SIDE && 0 <= col && col < SIDE) {
        line |= cell_at(row, col);
        row += directions[d][0];
        col += directions[d][1];
      }
      if (count(line) == length) lines[line_count++] = line;
    }
}

static void tabulate_sets(void) {
  for (uint32_t cell = 0, power = 1; cell < CELLS; cell++, power *= 3) {
    Cells bit = 1u << cell;
    for (Cells lower = 0; lower < bit; lower++) ternary[bit | lower] = power + ternary[lower];
    for (int turn = 0; turn < TURNS; turn++) {
      int row = turn & 1 ? SIDE - 1 - cell / SIDE : cell / SIDE;
      int col = turn & 2 ? SIDE - 1 - cell % SIDE : cell % SIDE;
      Cells image = turn & 4 ? cell_at(col, row) : cell_at(row, col);
      for (Cells lower = 0; lower < bit; lower++)
        images[turn][bit | lower] = image | images[turn][lower];
    }
  }
}

// Layouts

static Layout turned(Layout layout, int turn) {
  return (Layout){{images[turn][layout.tiles[X]], images[turn][layout.tiles[O]]}};
}

static int least_turn(Layout layout) {
  uint64_t least = UINT64_MAX;
  for (int turn = 0; turn < TURNS; turn++) {
    Layout image = turned(layout, turn);
    uint64_t ranked = ((uint64_t)image.tiles[X] << CELLS | image.tiles[O]) * TURNS + turn;
    if (ranked < least) least = ranked;
  }
  return least % TURNS;
}

static uint32_t *index_of(Layout layout) {
  return &layout_index[ternary[layout.tiles[X]] + 2 * ternary[layout.tiles[O]]];
}

static void number_layouts(void) {
  for (Cells crosses = 0; crosses < SETS; crosses++) {
    if (count(crosses) > CELLS / 2 || least_turn((Layout){{crosses, 0}})) continue;
    Cells vacant = FULL ^ crosses, noughts = 0;
    do {
      Layout layout = {{crosses, noughts}};
      int lead = count(crosses) - count(noughts), tiles = count(crosses | noughts);
      if ((lead == 0 || lead == 1) && !least_turn(layout)) {
        *index_of(layout) = layout_count[tiles];
        layouts[tiles][layout_count[tiles]++] = layout;
      }
      noughts = (noughts - vacant) & vacant;  // the next subset
    } while (noughts);
  }
}

// Faces are numbered with a bit for each of a player's tiles but the last: does it differ from it?

static int faces(int tiles) { return tiles ? 1 << (tiles - 1) : 1; }
static unsigned bit_among(Cells tile, Cells tiles) { return 1u << count(tiles & (tile - 1)); }

// The XOR that turns one tile over. Turning the last changes every other tile's bit.
static uint8_t turning_over(Cells tile, Cells tiles) {
  return tile ? bit_among(tile, tiles) - (tiles < 2 * tile) : 0;
}

// The new number of each of a player's faces after a step and a turn. `over` turns the tile.
static void map_faces(uint8_t *map, Cells tiles, Step step, bool over, int turn) {
  Cells after = images[turn][tiles ^ step.gone ^ step.come];
  map[0] = over ? turning_over(images[turn][step.come], after) : 0;
  for (int mapped = 1; tiles & (tiles - 1); tiles &= tiles - 1, mapped *= 2) {
    Cells tile = lowest(tiles) == step.gone ? step.come : lowest(tiles);
    uint8_t change = turning_over(images[turn][tile], after);
    for (int i = 0; i < mapped; i++) map[mapped + i] = map[i] ^ change;
  }
}

// Blocks: block[row][col] = the mover's better of itself and source[row_map[row]][col_map[col]]

typedef struct { uint8_t of[2][MOST_FACES]; } Maps;  // X's for rows, O's for columns

static void fold_bytewise(uint8_t *restrict block, Tier tier, const uint8_t *restrict source,
                          int source_cols, const Maps *restrict maps) {
  for (int row = 0; row < tier.rows; row++, block += tier.cols) {
    const uint8_t *theirs = source + maps->of[X][row] * source_cols;
    for (int col = 0; col < tier.cols; col++) {
      uint8_t ours = block[col], found = theirs[maps->of[O][col]];
      block[col] = (tier.tiles % 2 == X ? found > ours : found < ours) ? found : ours;
    }
  }
}

#ifdef __AVX2__
static void fold_by_shuffles(uint8_t *restrict block, Tier tier, const uint8_t *restrict source,
                             int source_cols, const Maps *restrict maps) {
  int parts = source_cols / 16;
  for (int col = 0; col < tier.cols; col += 32) {
    // A shuffle sees 16 bytes of a row. Picks from the other parts get their top bit set: 0.
    __m256i wanted = _mm256_loadu_si256((const __m256i *)&maps->of[O][col]), picks[MOST_FACES / 16];
    for (int part = 0; part < parts; part++)
      picks[part] = _mm256_adds_epu8(wanted ^ _mm256_set1_epi8(part * 16), _mm256_set1_epi8(0x70));
    for (int row = 0; row < tier.rows; row++) {
      const __m128i *theirs = (const __m128i *)(source + maps->of[X][row] * source_cols);
      __m256i found = _mm256_setzero_si256();
      for (int part = 0; part < parts; part++)
        found |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(theirs[part]), picks[part]);
      bool highest = tier.tiles % 2 == X;
      if (tier.cols == 16) {
        __m128i *ours = (__m128i *)(block + row * tier.cols), half = _mm256_castsi256_si128(found);
        *ours = highest ? _mm_max_epu8(*ours, half) : _mm_min_epu8(*ours, half);
      } else {
        __m256i *ours = (__m256i *)(block + row * tier.cols + col);
        *ours = highest ? _mm256_max_epu8(*ours, found) : _mm256_min_epu8(*ours, found);
      }
    }
  }
}
#endif

static void fold(uint8_t *block, Tier tier, const uint8_t *source, int cols, const Maps *maps) {
#ifdef __AVX2__
  if (tier.cols >= 16) {
    fold_by_shuffles(block, tier, source, cols, maps);
    return;
  }
#endif
  fold_bytewise(block, tier, source, cols, maps);
}

// The rules

// Folds in the block that a step of one player's tile leads to. A placed tile may face either way.
static void follow(uint8_t *block, Tier tier, Layout layout, int player, Step step, Tier next) {
  Layout after = layout;
  after.tiles[player] ^= step.gone ^ step.come;
  int turn = least_turn(after);
  const uint8_t *source = next.blocks + *index_of(turned(after, turn)) * next.area;
  for (size_t line = 0; line < next.area; line += 64) __builtin_prefetch(source + line);
  Maps maps;
  map_faces(maps.of[!player], layout.tiles[!player], (Step){0, 0}, false, turn);
  for (int over = next.tiles == tier.tiles; over < 2; over++) {
    map_faces(maps.of[player], layout.tiles[player], step, over, turn);
    fold(block, tier, source, next.cols, &maps);
  }
}

static Cells empty_cells(Layout layout) { return FULL ^ layout.tiles[X] ^ layout.tiles[O]; }

static void place(uint8_t *block, Tier tier, Layout layout, Tier next) {
  for (Cells empty = empty_cells(layout); empty; empty &= empty - 1)
    follow(block, tier, layout, tier.tiles % 2, (Step){0, lowest(empty)}, next);
}

static void flip(uint8_t *block, Tier tier, Layout layout, Tier halfway) {
  int other = !(tier.tiles % 2);
  Cells empty = empty_cells(layout), movable = layout.tiles[other] & beside(empty);
  if (!movable) follow(block, tier, layout, other, (Step){0, 0}, halfway);
  for (; movable; movable &= movable - 1)
    for (Cells to = beside(lowest(movable)) & empty; to; to &= to - 1)
      follow(block, tier, layout, other, (Step){lowest(movable), lowest(to)}, halfway);
}

// Flags the faces of `tiles` that show a line among those `counted`. False if none can.
static bool find_shown(uint8_t *shown, Cells tiles, Cells counted) {
  bool any = false;
  memset(shown, 0, MOST_FACES);
  for (int i = 0; i < line_count; i++) {
    if (lines[i] & ~counted) continue;
    uint8_t members = 0;
    for (Cells line = lines[i]; line; line &= line - 1) members |= bit_among(lowest(line), tiles);
    for (int each = 0; each < faces(count(tiles)); each++)
      shown[each] |= (each & members) == 0 || (each & members) == members;
    any = true;
  }
  return any;
}

static void score_lines(uint8_t *block, Tier tier, Layout layout, int player) {
  uint8_t shown[MOST_FACES];
  Cells tiles = layout.tiles[player];
  bool must_be_locked = locked_only || player != tier.tiles % 2;
  if (!find_shown(shown, tiles, must_be_locked ? tiles & ~beside(empty_cells(layout)) : tiles))
    return;
  uint8_t score = LEVEL + ((player == X) != misere ? 1 : -1) * (LONGEST - tier.tiles);
  for (int row = 0; row < tier.rows; row++, block += tier.cols)
    if (player == O)
      for (int col = 0; col < tier.cols; col++) block[col] = shown[col] ? score : block[col];
    else if (shown[row])
      memset(block, score, tier.cols);
}

// The solve

static void *allocate(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    perror("magic_baseline");
    exit(1);
  }
#ifdef MADV_HUGEPAGE
  madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

static Tier tier_of(int tiles, uint8_t *blocks) {
  int rows = faces((tiles + 1) / 2), cols = faces(tiles / 2);
  return (Tier){tiles, rows, cols, (size_t)rows * cols, blocks};
}

// The score of the empty board.
static int solve(void) {
  size_t room = (size_t)256 << 20;  // for the largest tier
  uint8_t *scores = allocate(room), *between = allocate(room);
  for (int tiles = CELLS; tiles >= 0; tiles--) {
    Tier tier = tier_of(tiles, scores), halfway = tier_of(tiles, between);
    int mover = tiles % 2, worst = mover == X ? 0 : UINT8_MAX;
    bool is_full = tiles == CELLS;
    if (!is_full) {
#pragma omp parallel for schedule(dynamic, 64)
      for (int i = 0; i < layout_count[tiles]; i++) {
        uint8_t *block = memset(between + i * tier.area, worst, tier.area);
        place(block, tier, layouts[tiles][i], tier_of(tiles + 1, scores));
      }
    }
#pragma omp parallel for schedule(dynamic, 64)
    for (int i = 0; i < layout_count[tiles]; i++) {
      uint8_t *block = memset(scores + i * tier.area, is_full ? LEVEL : worst, tier.area);
      if (!is_full) flip(block, tier, layouts[tiles][i], halfway);
      score_lines(block, tier, layouts[tiles][i], !mover);
      score_lines(block, tier, layouts[tiles][i], mover);  // the mover's line comes first
    }
  }
  return scores[0];
}

int main(int argc, char **argv) {
  int length = argc == 4 ? atoi(argv[1]) : 0;
  if (length < 1 || length > SIDE) {
    fputs("Usage: magic_baseline LINE MISERE LOCKED_ONLY (1 to 4, then 0 or 1 twice)\n", stderr);
    return 2;
  }
  misere = atoi(argv[2]);
  locked_only = atoi(argv[3]);
  layout_index = allocate(TERNARY_LAYOUTS * sizeof *layout_index);
  find_lines(length);
  tabulate_sets();
  number_layouts();
  int lead = solve() - LEVEL;
  int remoteness = lead ? LONGEST - abs(lead) : CELLS;
  printf("%s %d\n", lead > 0 ? "win" : lead < 0 ? "loss" : "draw", remoteness);
  return 0;
}
