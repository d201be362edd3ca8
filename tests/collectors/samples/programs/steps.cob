      * The step of its loop is dearer than the test and the body.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. STEPS.
       DATA DIVISION.
       WORKING-STORAGE SECTION.
       01 AMOUNT PIC S9(20)V9(9) COMP-3.
       01 STRIDE PIC S9(20)V9(9) COMP-3 VALUE 1.5.
       01 TURNS PIC 9(9) COMP-5 VALUE 0.
       01 MARK PIC X.
       PROCEDURE DIVISION.
       COUNTING.
           PERFORM VARYING AMOUNT FROM 1 BY STRIDE UNTIL TURNS > 400000
               ADD 1 TO TURNS
               MOVE "X" TO MARK
           END-PERFORM
           STOP RUN.
