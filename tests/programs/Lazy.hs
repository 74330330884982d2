-- What the tests of Haskell record. The argument names a scenario.
{-# LANGUAGE BangPatterns #-}
module Main (main, burn, middle, outer, recurse, guarded, transact, callsOut, calledBack, churn, arrays, waits) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Foreign hiding (void)
import Foreign.C
import GHC.Conc
import System.CPUTime
import System.Environment
import System.IO
import System.IO.Unsafe

foreign import ccall unsafe "spin_in_c" spinUnsafely :: CInt -> IO ()
foreign import ccall safe "spin_in_c" spinSafely :: CInt -> IO ()
foreign import ccall safe "call_back" callBack :: FunPtr (IO ()) -> IO ()
foreign import ccall "wrapper" wrap :: IO () -> IO (FunPtr (IO ()))

{-# NOINLINE burn #-}
burn :: Int -> Int
burn count = go 0 0
  where
    go !total index
      | index >= count = total
      | otherwise = go (total * 31 + index) (index + 1)

{-# NOINLINE middle #-}
middle :: Int -> Int
middle seed = burn (1000000 + seed) * 3

{-# NOINLINE outer #-}
outer :: Int -> Int
outer seed = middle seed * 5

{-# NOINLINE recurse #-}
recurse :: Int -> Int -> Int
recurse 0 seed = burn (5000000 + seed)
recurse depth seed = recurse (depth - 1) seed * 3 + depth

{-# NOINLINE guarded #-}
guarded :: Int -> IO Int
guarded seed = do
  result <- evaluate (outer seed) `catch` \failure -> return (length (show (failure :: IOException)))
  return $! result + 1

{-# NOINLINE transact #-}
transact :: TVar Int -> Int -> IO Int
transact variable seed = do
  atomically (((writeTVar variable $! outer seed) `catchSTM` \failure -> throwSTM (failure :: IOException)) `orElse` return ())
  return $! seed + 1

{-# NOINLINE callsOut #-}
callsOut :: IO () -> Int -> IO Int
callsOut call seed = call >> (return $! seed + 1)

{-# NOINLINE calledBack #-}
calledBack :: IO ()
calledBack = getCPUTime >>= evaluate . outer . fromInteger . (`mod` 7) >> yield

{-# NOINLINE churn #-}
churn :: Int -> [Int] -> [Int]
churn 0 kept = kept
churn count kept = churn (count - 1) (if count `mod` 2000 == 0 then [] else count : kept)

{-# NOINLINE arrays #-}
arrays :: Int -> IO Int
arrays count = replicateM_ count (mallocForeignPtrBytes 100000 :: IO (ForeignPtr ())) >> return count

-- Three threads need one value, so two wait for the first.
{-# NOINLINE waits #-}
waits :: Int -> IO Int
waits shared = do
  done <- newEmptyMVar
  replicateM_ 3 (forkIO (evaluate shared >>= putMVar done))
  sum <$> replicateM 3 (takeMVar done)

for :: Integer -> (Int -> IO a) -> IO ()
for milliseconds action = go 0
  where
    go seed = do
      _ <- action seed
      used <- getCPUTime
      when (used < milliseconds * 1000000000) (go (seed + 1))

main :: IO ()
main = do
  [scenario] <- getArgs
  variable <- newTVarIO 0
  pointer <- wrap calledBack
  case scenario of
    "plain" -> for 400 (evaluate . outer)
    "deep" -> for 400 (evaluate . recurse 3000)
    "endless" -> for 400 (evaluate . recurse 100000)
    "catch" -> for 400 guarded
    "stm" -> for 400 (transact variable)
    "unsafe" -> for 400 (callsOut (spinUnsafely 1000000))
    "safe" -> for 400 (callsOut (spinSafely 1000000))
    "callback" -> for 400 (callsOut (callBack pointer))
    "collects" -> for 400 (\seed -> evaluate (length (churn (1000000 + seed) [])))
    "allocates" -> evaluate (length (churn 5000000 [])) >> void (arrays 2000)
    "waits" -> forM_ [1 .. 5] (\seed -> waits (unsafePerformIO (threadDelay (20000 + seed) >> return seed)))
    "serves" -> putStrLn "ready" >> hFlush stdout >> for 1000000 (evaluate . outer)
    _ -> fail "no such scenario"
