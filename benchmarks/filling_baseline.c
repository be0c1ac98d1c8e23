// The C baseline: who wins each position of Quox or Tactox, with no remoteness, symmetry or table.
//
//   cc -O3 -march=native -fopenmp filling_baseline.c -o filling_baseline
//   ./filling_baseline quox|tactox ROWS COLS MISERE    # tactox 5 6 0 prints "win 90559716"
//
// It prints the start's value and the number of lost positions.
//
// A position is its set of filled cells, read as a number, and has one bit: set if the player to
// move loses. A move adds its mask to every position that it fits, so it takes a word of 64
// positions to another by a shift. Words that share their high cells make a block. Blocks with
// equally many high cells filled do not depend on each other, so threads share them out.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WORD_CELLS = 6, BLOCK_CELLS = 15, BLOCK_WORDS = 1 << (BLOCK_CELLS - WORD_CELLS) };
enum { LONGEST_SIDE = 10, MOST_CELLS = 40, MOST_MASKS = 1 << 14, HUGE_PAGE = 1 << 21 };

typedef uint64_t Cells;  // a bit for each cell, along the rows
typedef uint64_t Word;   // a bit for each of 64 positions
typedef struct { Cells masks[MOST_MASKS]; int count; } Masks;

static Masks within_word, within_block, between_blocks;
static Word fits[64];         // by a mask's low cells, the positions that have them empty
static Word winners[8][256];  // by a byte of a word and its wins, the wins that follow
// The masks of `within_block` that fit word w lie from link_ends[w] to link_ends[w + 1].
static uint16_t links[BLOCK_WORDS * MOST_MASKS];
static int link_ends[BLOCK_WORDS + 1];
static Word *lost;

// The moves

static void add_move(Cells mask) {
  Masks *list = &within_word;
  if (mask >> WORD_CELLS) list = &within_block;
  if (mask >> BLOCK_CELLS) list = &between_blocks;
  list->masks[list->count++] = mask;
}

// Two or more cells of one row or column: any in Quox, an unbroken run in Tactox.
static void add_straight(int first, int step, int length, bool gaps_allowed) {
  for (unsigned chosen = 1; chosen < 1u << length; chosen++) {
    bool unbroken = __builtin_popcount(chosen & ~(chosen << 1)) == 1;
    if (__builtin_popcount(chosen) < 2 || !(unbroken || gaps_allowed)) continue;
    Cells mask = 0;
    for (int i = 0; i < length; i++) mask |= (Cells)(chosen >> i & 1) << (first + i * step);
    add_move(mask);
  }
}

static void tabulate(void) {
  for (int low = 0; low < 64; low++)
    for (int position = 0; position < 64; position++)
      if (!(position & low)) fits[low] |= (Word)1 << position;
  for (int byte = 0; byte < 8; byte++)
    for (Word pattern = 0; pattern < 256; pattern++) {
      Word won = pattern << 8 * byte;
      for (int child = 8 * byte + 7; child >= 8 * byte; child--)
        for (int i = 0; i < within_word.count && !(won >> child & 1); i++)
          if (!(within_word.masks[i] & ~child)) won |= (Word)1 << (child - within_word.masks[i]);
      winners[byte][pattern] = won;
    }
  for (int word = 0, count = 0; word < BLOCK_WORDS; word++) {
    for (int i = 0; i < within_block.count; i++)
      if (!(within_block.masks[i] & word << WORD_CELLS)) links[count++] = within_block.masks[i];
    link_ends[word + 1] = count;
  }
}

// Solving

// The positions of a word that win by a move, given the word that the move leads to.
static Word winning_by(Cells mask, Word children) {
  return children >> mask % 64 & fits[mask % 64];
}

static void solve_block(Cells block, Word last_word_won) {
  Word *ours = lost + block * BLOCK_WORDS, won[BLOCK_WORDS] = {[BLOCK_WORDS - 1] = last_word_won};
  for (int i = 0; i < between_blocks.count; i++) {
    Cells mask = between_blocks.masks[i], distance = mask >> WORD_CELLS;
    if (mask >> BLOCK_CELLS & block) continue;
    for (Cells word = 0; word < BLOCK_WORDS - distance % BLOCK_WORDS; word++)
      won[word] |= winning_by(mask, ours[word + distance]) & -(Word)!(word & distance);
  }
  for (int word = BLOCK_WORDS - 1; word >= 0; word--) {
    Word wins = won[word];
    for (int i = link_ends[word]; i < link_ends[word + 1]; i++)
      wins |= winning_by(links[i], ours[word + (links[i] >> WORD_CELLS)]);
    for (int byte = 7; byte >= 0; byte--) wins |= winners[byte][wins >> 8 * byte & 255];
    ours[word] = ~wins;
  }
}

static uint64_t solve(int high_cells, bool full_board_wins) {
  Cells blocks = (Cells)1 << high_cells;
  uint64_t losses = 0;
  for (int filled = high_cells; filled >= 0; filled--) {
#pragma omp parallel for schedule(dynamic, 64) reduction(+ : losses)
    for (Cells block = 0; block < blocks; block++) {
      if (__builtin_popcountll(block) != filled) continue;
      solve_block(block, (Word)(full_board_wins && filled == high_cells) << 63);
      for (int word = 0; word < BLOCK_WORDS; word++)
        losses += __builtin_popcountll(lost[block * BLOCK_WORDS + word]);
    }
  }
  return losses;
}

static int fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 2;
}

int main(int argc, char **argv) {
  if (argc != 5 || (strcmp(argv[1], "quox") && strcmp(argv[1], "tactox")))
    return fail("Usage: filling_baseline quox|tactox ROWS COLS MISERE");
  bool quox = !strcmp(argv[1], "quox"), misere = atoi(argv[4]);
  int rows = atoi(argv[2]), cols = atoi(argv[3]);
  if (rows < 1 || rows > LONGEST_SIDE || cols < 1 || cols > LONGEST_SIDE ||
      rows * cols < BLOCK_CELLS || rows * cols > MOST_CELLS)
    return fail("A board has 15 to 40 cells, and at most 10 to a side.");
  int cells = rows * cols;

  for (int cell = 0; cell < cells; cell++) add_move((Cells)1 << cell);
  for (int row = 0; row < rows; row++) add_straight(row * cols, 1, cols, quox);
  for (int col = 0; col < cols; col++) add_straight(col, cols, rows, quox);
  tabulate();

  size_t size = ((size_t)1 << cells) / 8;
  if (posix_memalign((void **)&lost, HUGE_PAGE, size)) return fail("Out of memory.");
#ifdef MADV_HUGEPAGE
  madvise(lost, size, MADV_HUGEPAGE);
#endif
  // Whoever fills the last cell wins Quox and loses Tactox.
  uint64_t losses = solve(cells - BLOCK_CELLS, quox == misere);
  printf("%s %llu\n", lost[0] & 1 ? "loss" : "win", (unsigned long long)losses);
}
