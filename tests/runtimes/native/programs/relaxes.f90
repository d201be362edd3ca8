! Calls a module's procedure and an external one, and writes a file and reads it back.
module grid
contains
  subroutine relax(cells)
    real(8) :: cells(:)
    cells(2:) = (cells(2:) + cells(:size(cells) - 1)) / 2
  end subroutine
end module

subroutine keep(cells)
  real(8) :: cells(1000)
  open (10, file="cells", access="stream", status="replace")
  write (10) cells
  close (10)
  open (10, file="cells", access="stream")
  read (10) cells
  close (10)
end subroutine

program relaxes
  use grid
  real(8) :: cells(1000)
  cells = [(i, i=1, 1000)]
  do i = 1, 25
    call relax(cells)
  end do
  call keep(cells)
  print *, sum(cells)
end program
