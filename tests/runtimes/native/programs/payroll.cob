      * Calls modules that it loads as it runs, and a nested program.
      * Writes a file and reads it back.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. PAY-ROLL.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT SLIPS ASSIGN TO "slips" ORGANIZATION SEQUENTIAL.
       DATA DIVISION.
       FILE SECTION.
       FD SLIPS.
       01 SLIP PIC X(100).
       WORKING-STORAGE SECTION.
       01 AMOUNT PIC 9(9) VALUE 1000.
       01 MODULE-NAME PIC X(8) VALUE "PAYTAX".
       PROCEDURE DIVISION.
           OPEN OUTPUT SLIPS
           PERFORM 50 TIMES
               CALL MODULE-NAME USING AMOUNT
               WRITE SLIP FROM AMOUNT
           END-PERFORM
           CLOSE SLIPS
           OPEN INPUT SLIPS
           PERFORM 50 TIMES
               READ SLIPS
           END-PERFORM
           CLOSE SLIPS
           CANCEL MODULE-NAME
           CALL "SIGN-OFF" USING AMOUNT
           STOP RUN.

       IDENTIFICATION DIVISION.
       PROGRAM-ID. SIGN-OFF.
       DATA DIVISION.
       LINKAGE SECTION.
       01 AMOUNT PIC 9(9).
       PROCEDURE DIVISION USING AMOUNT.
           DISPLAY AMOUNT
           GOBACK.
       END PROGRAM SIGN-OFF.
       END PROGRAM PAY-ROLL.
