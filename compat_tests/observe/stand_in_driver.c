/* Stands in for the CUDA driver, on host memory. Its clock gains a millisecond at each event, and an event is
 * finished only when it has been asked after twice. It aborts on what would spoil a capture. */
#include <stdlib.h>
#include <string.h>

enum { kRelaxed = 2, kNotReady = 600 };

typedef struct {
  int time, queries;
} Event;

/* The test says which stream is capturing, and reads the counts. */
void* stand_in_capturing;
int stand_in_waits;
int stand_in_events;

/* Runs during each wait for an event. */
void (*stand_in_on_wait)(void);

static int now;
static int mode;

static int require(int condition) {
  if (!condition) abort();
  return 0;
}

int stand_in_require_harmless(void) { return require(stand_in_capturing == NULL || mode == kRelaxed); }
static int require_not_captured(void* stream) {
  return require(stream == NULL || stream != stand_in_capturing);
}

int cuCtxGetCurrent(void** context) {
  *context = &now;
  return 0;
}

int cuCtxPushCurrent_v2(void* context) { return require(context == &now); }
int cuCtxPopCurrent_v2(void** context) { return cuCtxGetCurrent(context); }

int cuThreadExchangeStreamCaptureMode(int* other) {
  const int old = mode;
  mode = *other;
  *other = old;
  return 0;
}

int cuStreamIsCapturing(void* stream, int* status) {
  *status = stream != NULL && stream == stand_in_capturing;
  return 0;
}

int cuStreamSynchronize(void* stream) {
  ++stand_in_waits;
  return require_not_captured(stream);
}

int cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream) {
  memcpy(to, from, bytes);
  return require_not_captured(stream);
}

int cuEventCreate(Event** event, unsigned flags) {
  ++stand_in_events;
  *event = calloc(1, sizeof **event);
  return require(flags == 0);
}

int cuEventDestroy_v2(Event* event) {
  --stand_in_events;
  free(event);
  return 0;
}

int cuEventRecord(Event* event, void* stream) {
  *event = (Event){.time = ++now};
  return require_not_captured(stream);
}

int cuEventQuery(Event* event) {
  stand_in_require_harmless();
  return ++event->queries < 2 ? kNotReady : 0;
}

int cuEventSynchronize(Event* event) {
  ++stand_in_waits;
  if (stand_in_on_wait != NULL) stand_in_on_wait();
  event->queries = 2;
  return stand_in_require_harmless();
}

int cuEventElapsedTime(float* milliseconds, const Event* start, const Event* stop) {
  *milliseconds = (float)(stop->time - start->time);
  return stand_in_require_harmless();
}
