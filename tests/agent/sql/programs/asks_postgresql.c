/* Runs a statement three times on the server whose address it is given. */
void *PQconnectdb(const char *), *PQexec(void *, const char *), PQclear(void *), PQfinish(void *);

int main(int count, char **words) {
    void *connection = PQconnectdb(words[count - 1]);
    for (int turn = 0; turn < 3; turn++)
        PQclear(PQexec(connection, "select 'hunter2'"));
    PQfinish(connection);
}
