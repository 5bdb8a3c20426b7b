/* Typed channels at run time. typed_chan_errors_test.py checks what must not compile. */
#include "calls.h"

typedef struct {
    const char *name;
    double weight;
} parcel;

typedef TREADLE_CHAN_OF(parcel) parcel_chan;
typedef TREADLE_CHAN_OF(bool (*)(void)) function_chan;

GO_TEST(values_keep_their_type_and_size) {
    parcel_chan parcels = TREADLE_CHAN_NEW(parcel_chan, 2);
    const parcel sent[] = {{"tea", 0.25}, {"coal", 50}};
    int next = 0;
    assert_ok(TREADLE_CHAN_SEND(parcels, &sent[next++], TREADLE_NOW));
    assert_result(next, 1);
    treadle_case send = TREADLE_SEND_CASE(parcels, &sent[next]);
    assert_ok(treadle_select(&send, 1, TREADLE_NOW));

    function_chan functions = TREADLE_CHAN_NEW(function_chan, 0);
    bool (*function)(void) = NULL;
    parcel got = {0};
    assert_ok(TREADLE_CHAN_RECV(parcels, &got, TREADLE_NOW));
    assert_memory_equal(&got, &sent[0], sizeof got);
    treadle_case cases[] = {TREADLE_RECV_CASE(functions, &function),
                            TREADLE_RECV_CASE(parcels, &got)};
    assert_result(treadle_select(cases, 2, TREADLE_FOREVER), 1);
    assert_memory_equal(&got, &sent[1], sizeof got);
    treadle_chan_release(parcels.chan);
    treadle_chan_release(functions.chan);
}
