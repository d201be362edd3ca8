/* A library that takes SIZE bytes of static TLS. */
__thread char bytes[SIZE] __attribute__((tls_model("initial-exec"), aligned(1)));

char *own_bytes(void) {
    return bytes;
}
