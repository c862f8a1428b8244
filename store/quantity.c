#include "store/quantity.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Both fit in an int64_t, as bytes and as nanoseconds.
#define MAX_BYTES 1e18
#define MAX_SECONDS 1e9

bool quantity_bytes(const char *text, uint64_t *bytes) {
  static const char units[] = "KMG";
  char *end = NULL;
  double number = strtod(text, &end);
  end += strspn(end, " ");
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    number *= (double)(1 << 10 * (unit - units + 1));
    end += end[1] == 'i' || end[1] == 'I' ? 2 : 1;
  }
  if ((*end && strcasecmp(end, "B") != 0) || !(number > 0 && number < MAX_BYTES)) return false;
  *bytes = (uint64_t)(number + 0.5);
  return true;
}

bool quantity_seconds(const char *text, double *seconds) {
  char *end = NULL;
  double number = strtod(text, &end);
  if (end == text || *end || !(number >= 0 && number <= MAX_SECONDS)) return false;
  *seconds = number;
  return true;
}
