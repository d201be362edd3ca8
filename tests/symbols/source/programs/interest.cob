      * Spends its time in two paragraphs, one of them from a copybook.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. INTEREST.
       DATA DIVISION.
       WORKING-STORAGE SECTION.
       01 BALANCE PIC 9(12)V99 VALUE 1000.
       01 FEES PIC 9(12)V99 VALUE 0.
       01 I PIC 9(9) COMP-5.
       01 ROUNDS PIC 9(9) COMP-5 VALUE 200000.
       PROCEDURE DIVISION.
       MAIN-LINE SECTION.
       EACH-DAY.
           PERFORM VARYING I FROM 1 BY 1 UNTIL I > ROUNDS
               PERFORM ADD-INTEREST
               PERFORM CHARGE-FEES
           END-PERFORM
           CALL "INNER"
           DISPLAY BALANCE
           STOP RUN.
       ADD-INTEREST.
           COMPUTE BALANCE ROUNDED =
               BALANCE * 1.000001 + 3 / 7
           IF BALANCE > 5000
               MOVE 1000 TO BALANCE
           END-IF.
       COPY "fees.cpy".
       LAST-ONE.
           EXIT.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. INNER.
       PROCEDURE DIVISION.
           DISPLAY "X"
           GOBACK.
       END PROGRAM INNER.
       END PROGRAM INTEREST.
