/* What the C programs and ranks.py share. */

/* Around a transfer: afterwards, `traffic` tells how many bytes arrived here meanwhile, and by which way. */
void traffic_begin(void);
void traffic_end(void);
const char *traffic(void);

void report(int rank, int size, const char *results);
