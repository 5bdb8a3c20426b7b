/* libcurl's easy interface, which blocks in poll(2). */
#include "jobs.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

static CURLcode fetch(const char *url, FILE *body) {
    CURL *curl = curl_easy_init();
    if (!curl) {
        return CURLE_FAILED_INIT;
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); /* As in any program with threads. */
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    return code;
}

bool ask_curl(job *self) {
    char *url = NULL;
    if (asprintf(&url, "%s%s%s", self->place, self->request, self->number) < 0) {
        perror("asprintf");
        return false;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *body = open_memstream(&text, &size);
    CURLcode code = body ? fetch(url, body) : CURLE_OUT_OF_MEMORY;
    if (body && fclose(body) != 0) {
        code = CURLE_OUT_OF_MEMORY;
    }
    if (code == CURLE_OK) {
        self->answer = strtoll(text, NULL, 10);
    } else {
        fprintf(stderr, "libcurl: %s: %s\n", url, curl_easy_strerror(code));
    }
    free(text);
    free(url);
    return code == CURLE_OK;
}
