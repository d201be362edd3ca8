      * A module with a hyphen in its name.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. TAX-RATE.
       DATA DIVISION.
       LINKAGE SECTION.
       01 AMOUNT PIC 9(9).
       PROCEDURE DIVISION USING AMOUNT.
           COMPUTE AMOUNT = AMOUNT * 1.01
           GOBACK.
