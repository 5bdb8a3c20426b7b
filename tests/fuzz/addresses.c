/* The first byte chooses a network, and the rest is an address. What parses must be spelled in a
 * way that parses again, to the same spelling. */
#include <string.h>
#include <treadle.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const networks[] = {"tcp", "tcp4", "udp6", "unix"};
    if (size == 0)
        return 0;
    const char *network = networks[data[0] % 4];
    char *text = strndup((const char *)data + 1, size - 1);
    treadle_address address;
    int error = treadle_address_parse(&address, network, text);
    free(text);
    if (error) {
        require(error == -EINVAL || error == -EAFNOSUPPORT || error == -ENAMETOOLONG);
        require(address.size == 0);
        return 0;
    }
    char first[TREADLE_ADDRESS_MAX];
    char second[TREADLE_ADDRESS_MAX];
    treadle_address again;
    treadle_address_format(&address, first);
    /* An IPv4 address that was written as IPv6 comes back as IPv4. */
    require(treadle_address_parse(&again, strcmp(network, "udp6") == 0 ? "udp" : network, first) ==
            0);
    require(strcmp(first, treadle_address_format(&again, second)) == 0);
    require(treadle_address_port(&again) == treadle_address_port(&address));
    return 0;
}
