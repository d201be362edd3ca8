// Leaves 50,000 blocks of 400 bytes, and deletes as many.
char *volatile kept;

int main() {
    for (int made = 0; made < 50000; made++) {
        delete[] (kept = new char[400]);
        kept = new char[400];
    }
}
