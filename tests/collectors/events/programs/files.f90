program files
  integer :: i, back
  open (10, file="numbers", form="unformatted")
  do i = 1, 20000
    write (10) i
  end do
  rewind (10)
  read (10) back
  close (10)
end program
