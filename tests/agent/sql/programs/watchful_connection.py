"""A connection that tells of each attribute that it is asked for. It passes for psycopg2's, whose `status` is read."""

__name__ = "psycopg2"


class Cursor:
    def execute(self, statement):
        pass

    def fetchall(self):
        pass


class Connection:
    def __getattribute__(self, name):
        print(name)
        return super().__getattribute__(name)

    def cursor(self):
        return Cursor()

    def commit(self):
        pass


connection = Connection()
connection.cursor().execute("select 1")
for connection.status in (1, 2, 1):
    connection.commit()
