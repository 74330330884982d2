-- Makes up a text, and then counts and sorts its words with lists and maps, as much Haskell does.
import Data.Char
import Data.List
import qualified Data.Map.Strict as Map

randoms :: Int -> [Int]
randoms = map (`div` 65536) . iterate (\seed -> (seed * 1103515245 + 12345) `mod` 2147483648)

letter :: Int -> Char
letter number
  | number `mod` 4 == 0 = ' '
  | otherwise = chr (ord 'a' + number `mod` 13)

frequencies :: String -> Map.Map String Int
frequencies = foldl' (\counts word -> Map.insertWith (+) (map toUpper word) 1 counts) Map.empty . words

commonest :: Int -> [(String, Int)]
commonest seed = take 3 (sortOn (negate . snd) (Map.toList (frequencies (map letter (take 20000 (randoms seed))))))

main :: IO ()
main = mapM_ (print . commonest) [1 .. 200]
