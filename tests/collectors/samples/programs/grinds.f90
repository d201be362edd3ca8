! Spends its time in the mathematical library.
module mill
contains
  subroutine grind(total)
    real(8) :: total
    do i = 1, 10000000
      total = sin(total) + 1
    end do
  end subroutine
end module

program grinds
  use mill
  real(8) :: total = 0
  call grind(total)
  print *, total
end program
