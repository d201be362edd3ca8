identification division.
program-id. BATCH.
procedure division.
    perform 40 times
        call "POSTING"
    end-perform
    stop run.
end program BATCH.

identification division.
program-id. POSTING.
data division.
working-storage section.
01 total pic 9(9) value 0.
procedure division.
    add 1 to total
    goback.
end program POSTING.
